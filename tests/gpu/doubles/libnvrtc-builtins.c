/* The double of NVRTC's builtins, which only has to be found. */
const char doubles_nvrtc_builtins[] = "13.99";
