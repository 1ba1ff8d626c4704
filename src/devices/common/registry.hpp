#pragma once

#include <mutex>
#include <vector>

namespace lanewise::backend {

/// The live objects of one type, for what must reach them all at a fork or at exit.
template <typename Member>
struct Registry {
  /// Never destroyed: a member may outlive any static object.
  static Registry& get() {
    static auto* const kRegistry = new Registry;
    return *kRegistry;
  }

  void add(Member* member) {
    const std::lock_guard lock(mutex);
    members.push_back(member);
  }

  void remove(Member* member) {
    const std::lock_guard lock(mutex);
    std::erase(members, member);
  }

  std::mutex mutex;
  std::vector<Member*> members;
};

}  // namespace lanewise::backend
