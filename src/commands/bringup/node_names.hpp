// The names of a cluster's nodes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fp8bench::bringup {

// Slurm's name for this machine within a job, and otherwise its host name.
std::string this_node();

// Throws InputError, which `where` opens, unless `name` is one short line of text.
std::string parse_node_name(const std::string& name, const std::string& where);

// Whether it means only itself in a host list, and on a command line.
bool is_host_name(const std::string& name);

// A name without what does not count: letter case and a final dot. The short key also lacks the domain.
std::string full_node_key(std::string_view name);
std::string short_node_key(std::string_view name);

// Those of `expected` that are none of the `reported` nodes, each of which comes with all its names. Either
// side may leave out the domain or its end, but no node answers to two domains that it has not given itself.
std::vector<std::string> missing_nodes(const std::vector<std::string>& expected,
                                       const std::vector<std::vector<std::string>>& reported);

// Expands a list in Slurm's notation, such as "gpu[01-04,07],login". White space also separates names, and
// `#` starts a comment. Throws InputError, which `where` opens.
std::vector<std::string> expand_node_list(std::string_view list, const std::string& where);

}  // namespace fp8bench::bringup
