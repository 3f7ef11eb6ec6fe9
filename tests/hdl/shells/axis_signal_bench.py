"""What cocotb runs on the shell of a signal, whose window is 29 samples and whose hop is 8."""

import cocotb
from axis_bench import PERIOD, RESULTS, SAMPLES, receive, stalls, start
from cocotb.triggers import ClockCycles
from cocotb.utils import get_sim_time


@cocotb.test()
async def a_packet_ends_with_the_next_result(dut):
    source, sink = await start(dut)
    source.set_pause_generator(stalls(0.3, 1))
    sink.set_pause_generator(stalls(0.9, 2))
    for first, end in (0, 37), (37, 50), (50, len(SAMPLES)):
        source.send_nowait(b"".join(SAMPLES[first:end]))
    for first, end in (0, 2), (2, 4), (4, len(RESULTS)):
        assert await receive(sink) == (b"".join(RESULTS[first:end]), {0})


@cocotb.test()
async def a_reset_starts_afresh_at_a_sample_a_clock(dut):
    source, sink = await start(dut)
    source.send_nowait(b"".join(SAMPLES[::-1]))
    await ClockCycles(dut.aclk, 31)
    dut.aresetn.value = 0
    await ClockCycles(dut.aclk, 1)
    dut.aresetn.value = 1
    await ClockCycles(dut.aclk, 1)
    began = get_sim_time("ns")
    source.send_nowait(b"".join(SAMPLES))
    assert await receive(sink) == (b"".join(RESULTS), {0})
    assert (get_sim_time("ns") - began) / PERIOD <= len(SAMPLES) + len(RESULTS) + 10
