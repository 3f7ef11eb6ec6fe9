data: mnist
luts: 2000
cycles: 784
effort: 2.8
training: {focus: true, validation: 0.05}
augment: {shift: 0.055, rotate: 10, stretch: 0.1, elastic: 0.02, gain: 0.5}
