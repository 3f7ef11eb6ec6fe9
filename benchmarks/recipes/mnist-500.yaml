data: mnist
luts: 500
inputs: {bits: 1, range: [0, 192]}
training: {steps: 300000, rate: 0.05, focus: true, validation: 0.02}
augment: {shift: 0.033, rotate: 7, stretch: 0.066, elastic: 0.014, gain: 0.7}
