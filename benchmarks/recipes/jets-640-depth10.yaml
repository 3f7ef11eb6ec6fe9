format: s12
luts: 640
depth: 10
output: scores
effort: 3
training: {steps: 120000}
