/* Tells the library where pip may have put NVIDIA's libraries. */
#ifndef EL_CLI_PACKAGES_H
#define EL_CLI_PACKAGES_H

void add_package_folders(void);

#endif
