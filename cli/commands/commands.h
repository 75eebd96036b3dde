/* The subcommands, each in a file of its name. */
#ifndef EL_CLI_COMMANDS_H
#define EL_CLI_COMMANDS_H

#include "arguments.h"

extern const command doctor_command, plan_command, run_command, bench_command, tune_command;

#endif
