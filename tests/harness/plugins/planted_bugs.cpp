// The planted bugs as a plugin, so that tests can give them to `run`.
#include "device/mutants/catalogue.hpp"

const fp4check_plugin* fp4check_get_plugin() { return &fp4check::device::mutants::mutants_plugin(); }
