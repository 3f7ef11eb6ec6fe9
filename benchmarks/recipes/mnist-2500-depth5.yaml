data: mnist
luts: 2500
depth: 5
output: scores
model: {hidden: [1700], votes: 36, counts: [[6, 2], [3, 3]]}
inputs: {bits: 1, range: [0, 192]}
training: {steps: 60000, rate: 0.05, focus: true, validation: 0.02}
augment: {shift: 0.048, rotate: 10, stretch: 0.096, elastic: 0.02, gain: 0.7}
