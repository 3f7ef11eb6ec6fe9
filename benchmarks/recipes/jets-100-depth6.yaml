format: s12
luts: 100
depth: 6
output: scores
training: {steps: 30000}
