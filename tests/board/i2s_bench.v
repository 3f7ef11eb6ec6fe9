// A pair of I2S microphones, written from the INMP441's data sheet, round module lutnet_top.
// They check the clocks that they get, and send the 24-bit words of sound.hex: left, right, left...
// With EARLY, the data changes just after the rising edge, as the SPH0645's does.
`timescale 1ns / 1ps
module bench;
  reg clk = 0, sd = 1'bz, select = 1, next;
  wire sck, ws;
  wire [2:0] out;
  reg [23:0] sound[0:`WORDS-1];
  integer word = -1, cycle = 0;
  realtime rose = -1000, fell = -1000;

  lutnet_top top (.clk(clk), .sck(sck), .ws(ws), .sd(sd), .out_0(out[0]), .out_1(out[1]), .out_2(out[2]));
  initial $readmemh("sound.hex", sound);
  always #(500.0 / `MHZ) clk = !clk;

  always @(posedge sck) begin
    if ($realtime - rose < 312 || $realtime - fell < 50) $fatal(1, "SCK is too fast");
    rose = $realtime;
    if (ws != select) begin
      if (word >= 0 && cycle != 32) $fatal(1, "a slot had %0d cycles", cycle);
      word = word + 1;
      cycle = 0;
      if (word == `WORDS) $finish;
      if (!ws) $display("frame %0f %0d", $realtime, out);
    end
    select = ws;
    next = cycle < 24 ? sound[word][23-cycle] : 1'bz;
    cycle = cycle + 1;
    if (`EARLY) sd <= #30 next;
  end
  always @(negedge sck) begin
    if ($realtime - rose < 50) $fatal(1, "SCK is high too briefly");
    fell = $realtime;
    if (!`EARLY) sd <= #40 next;
  end
  always @(ws) if ($realtime - rose < 20) $fatal(1, "WS is not held");
`ifndef SEALED
  always @(posedge clk) if (top.shell.receiver.valid) $display("sample %0d", top.shell.receiver.x);
`endif
endmodule
