# Compiles the kernel bodies once per instruction set and element type.
