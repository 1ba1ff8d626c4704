#pragma once

/// Marks what the runtime library exports. Everything else is hidden.
#define LANEWISE_API __attribute__((visibility("default")))
