// The user's Python. Nothing links to it: it loads the whole program as a library (src/python), and so any
// build of it will do.
#pragma once

#include <optional>
#include <string>

#include "base/json/text.hpp"

namespace fp8bench {

// Takes a request as JSON, and returns the answer, which is valid until the next call.
using PythonHandler = const char* (*)(const char* request);

// `was_named` tells that this is the interpreter which the command's flags ask for.
void set_python_handler(PythonHandler handler, bool was_named);

// Starts this command again inside the interpreter, unless it is inside it already. Without a name that is
// the one which has loaded the program, or else python3. Throws InputError if it cannot.
void move_into_python(const std::optional<std::string>& named);

// Call it before any worker that loads a plug-in, so that it is done only once.
void import_pytorch();

// _requests.py lists the requests. Throws Declined, or std::runtime_error with what Python raised.
Json ask_python(const Json& request);

// As hexadecimal digits, since a path need not be UTF-8.
std::string bytes_in_json(const std::string& bytes);
std::string bytes_from_json(const std::string& digits);

}  // namespace fp8bench
