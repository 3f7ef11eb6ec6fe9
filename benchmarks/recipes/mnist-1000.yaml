data: mnist
luts: 1000
inputs: {bits: 1, range: [0, 192]}
training: {steps: 300000, rate: 0.05, focus: true, validation: 0.02}
augment: {shift: 0.045, rotate: 9, stretch: 0.09, elastic: 0.019, gain: 0.7}
