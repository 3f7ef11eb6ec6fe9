# scikit-learn's bundled 8 x 8 digits. A short training needs a high rate and small batches.
data: digits
luts: 400
effort: 0.12
training: {rate: 0.06, batch: 128}
augment: {gain: 0.5}
