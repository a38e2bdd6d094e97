//! The embedded model: a small language model that runs inside the program, on the CPU.
