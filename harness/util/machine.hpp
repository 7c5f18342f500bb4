// Facts about the host.
#pragma once

#include <cstdint>
#include <string>

namespace fp4check {

std::string cpu_name();
std::string host_name();

// In bytes, within a container's limit if there is one.
std::int64_t available_memory();

// Spares the system the work of supplying fresh pages. It is for a process that is ours alone.
void reuse_freed_memory();

}  // namespace fp4check
