# One bit a pixel, set from 80 up. A short training needs a high rate and mild distortions.
data: mnist
luts: 880
effort: 0.6
inputs: {bits: 1, range: [0, 160]}
training: {rate: 0.05, focus: true, validation: 0.02}
augment: {shift: 0.035, rotate: 7, stretch: 0.07, elastic: 0.014, gain: 0.5}
