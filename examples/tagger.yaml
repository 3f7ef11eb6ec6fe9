name: tagger
label: origin
classes: [light, w, top]
format:
  pt: ap_ufixed<14,12>
  mass: ap_ufixed<12,9>
  tau21: ap_ufixed<8,0>
  tau32: ap_ufixed<8,0>
  tracks: u7
luts: 100
clock: 320
pipeline: 3
effort: 0.1
