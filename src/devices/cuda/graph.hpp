#pragma once

#include <memory>
#include <span>

#include "devices/common/gpu.hpp"
#include "devices/cuda/stream.hpp"

namespace lanewise::backend::cuda {

/// A graph in which the commands between two barriers run side by side.
std::unique_ptr<Replayable> make_graph(Stream& stream, std::span<const Command> commands);

}  // namespace lanewise::backend::cuda
