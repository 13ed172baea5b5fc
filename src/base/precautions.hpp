// sluice runs with privileges, from cron, and keeps its state in folders that others may be able to write to.
#pragma once

#include <sys/types.h>

#include <string>

namespace sluice {

// First thing in `main`. New files and folders are then closed to others whatever the umask, since they tell of
// everyone's jobs. A closed pipe or a limit on file size fails the write instead of ending the process between two
// steps.
void take_precautions();

// While this lives, what is made is the user's own and follows their umask, short of being world-writable.
class UsersUmask {
public:
    UsersUmask();
    UsersUmask(const UsersUmask&) = delete;
    UsersUmask& operator=(const UsersUmask&) = delete;
    ~UsersUmask();

private:
    mode_t before_;
};

// An Error if a link, a pipe or the like stands where a file of sluice's own belongs.
void require_plain_if_there(const std::string& path);

// An Error if this folder of sluice's own is a link, and someone else could have put it there.
void require_no_planted_folder(const std::string& path);

}  // namespace sluice
