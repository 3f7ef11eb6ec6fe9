"""Interfaces around a core: AXI4-Stream, a UART, and a microphone with output pins."""
