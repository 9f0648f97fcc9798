// Headers that most tests include, compiled once.
#pragma once

#include "common.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
