// The names of a cluster's nodes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fp8bench::bringup {

// Slurm's name for this machine within a job, and otherwise its host name.
std::string this_node();

// Equal for names of the same node: letter case and a domain do not count.
std::string node_key(std::string_view name);

// Expands a list in Slurm's notation, such as "gpu[01-04,07],login". White space also separates names, and
// `#` starts a comment. Throws InputError, which `where` opens.
std::vector<std::string> expand_node_list(std::string_view list, const std::string& where);

}  // namespace fp8bench::bringup
