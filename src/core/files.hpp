#pragma once

#include "lanewise/files.hpp"
