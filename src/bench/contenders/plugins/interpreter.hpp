// The user's Python. Nothing links to it: it loads the whole program as a library (src/python), and so any
// build of it will do.
#pragma once

#include <string>

#include "base/json/text.hpp"

namespace fp8bench {

// Takes a request as JSON, and returns the answer, which is valid until the next call.
using PythonHandler = const char* (*)(const char* request);

void set_python_handler(PythonHandler handler);

// Starts this command again inside `interpreter`, unless it is inside one. Throws InputError if it cannot.
void move_into_python(const std::string& interpreter);

// fp8bench_host.py lists the requests. Throws Declined, or std::runtime_error with what Python raised.
Json ask_python(const Json& request);

}  // namespace fp8bench
