// Self-checking testbench for module @NAME@. Run it in the folder that holds vectors.hex.
//
// Each line of vectors.hex is one sample, {1'b1, expected outputs, x}, in hexadecimal. A sample goes in on
// every clock, and its outputs are checked LATENCY clocks later; an x or z bit is a mismatch.
// For the core of a SIGNAL, a line is one clock: rst and x_valid are the top bits of its x, and y_valid
// is the top bit of its outputs. The other outputs are checked only where that is high.
module @NAME@_testbench;
  localparam SAMPLES = @SAMPLES@;
  localparam LATENCY = @LATENCY@;
  localparam SIGNAL = @SIGNAL@;
  localparam INPUT_BITS = @INPUT_BITS@;
  localparam OUTPUT_BITS = @OUTPUT_BITS@;

  reg [OUTPUT_BITS+INPUT_BITS:0] vectors[0:SAMPLES-1];
  reg clk = 0;
  reg [INPUT_BITS-1:0] x;
  reg [OUTPUT_BITS-1:0] expected;
  wire [OUTPUT_BITS-1:0] outputs;
  integer cycle;
  integer mismatches = 0;

  \@NAME@ core (@CONNECTIONS@);

  initial begin
    vectors[SAMPLES-1][OUTPUT_BITS+INPUT_BITS] = 0;
    $readmemh("vectors.hex", vectors);
    if (vectors[SAMPLES-1][OUTPUT_BITS+INPUT_BITS] !== 1)
      $fatal(1, "FAIL: vectors.hex is missing or cut short");
    for (cycle = 0; cycle < SAMPLES + LATENCY; cycle = cycle + 1) begin
      x = vectors[cycle%SAMPLES][INPUT_BITS-1:0];
      #1;
      if (cycle >= LATENCY) begin
        expected = vectors[cycle-LATENCY][INPUT_BITS+:OUTPUT_BITS];
        if (SIGNAL && !expected[OUTPUT_BITS-1]) expected = outputs << 1 >> 1;
        if (outputs !== expected) begin
          $display("MISMATCH sample %0d: got %b, expected %b", cycle - LATENCY, outputs, expected);
          mismatches = mismatches + 1;
        end
      end
      clk = 1;
      #1 clk = 0;
    end
    if (mismatches != 0) $fatal(1, "FAIL: %0d of %0d samples mismatch", mismatches, SAMPLES);
    $display("PASS: %0d samples", SAMPLES);
    $finish;
  end
endmodule
