// Facts about the host.
#pragma once

#include <cstdint>
#include <string>

namespace fp4check {

std::string cpu_name();
std::string host_name();

// In bytes, within a container's limit if there is one.
std::int64_t available_memory();

// These two spare the system the work of supplying fresh pages, which is slow in a virtual machine.
// Before the memory is first written.
void prefer_huge_pages(void* memory, std::int64_t bytes);
// For a process that is ours alone.
void reuse_freed_memory();

}  // namespace fp4check
