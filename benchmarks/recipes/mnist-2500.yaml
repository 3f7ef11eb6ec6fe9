data: mnist
luts: 2500
inputs: {bits: 1, range: [0, 192]}
training: {steps: 110000, rate: 0.05, focus: true, validation: 0.02}
augment: {shift: 0.06, rotate: 12, stretch: 0.12, elastic: 0.025, gain: 0.7}
