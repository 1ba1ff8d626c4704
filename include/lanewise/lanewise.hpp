// The whole API. docs/api.md is its manual.
#pragma once

#include "lanewise/aggregate.hpp"
#include "lanewise/analysis.hpp"
#include "lanewise/batch.hpp"
#include "lanewise/buffer.hpp"
#include "lanewise/device.hpp"
#include "lanewise/error.hpp"
#include "lanewise/kernel.hpp"
#include "lanewise/numeric.hpp"
#include "lanewise/package.hpp"
#include "lanewise/primitives.hpp"
#include "lanewise/source.hpp"
#include "lanewise/ticket.hpp"
