data: mnist
luts: 230
inputs: {bits: 1, range: [0, 192]}
training: {steps: 450000, rate: 0.05, focus: true, validation: 0.02}
augment: {shift: 0.02, rotate: 4, stretch: 0.04, elastic: 0.008, gain: 0.5}
