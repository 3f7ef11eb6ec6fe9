data: mnist
luts: 2500
inputs: {bits: 1, range: [0, 192]}
model: {hidden: [2000, 300], votes: 54, counts: [[6, 2], [3, 3]]}
training: {steps: 120000, rate: 0.05, focus: true, validation: 0.02}
augment: {shift: 0.055, rotate: 11, stretch: 0.11, elastic: 0.023, gain: 0.7}
