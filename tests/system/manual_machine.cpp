// Preloaded into the commands of the manual. It stops the clock, names the user and the machine, and leads the
// servers that the pages name to the test's own.
#include <dlfcn.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

extern "C" {

time_t time(time_t* out) noexcept {
    const time_t now = atoll(getenv("MANUAL_NOW"));
    if (out) *out = now;
    return now;
}

passwd* getpwuid(uid_t uid) {
    passwd* entry = REAL(getpwuid)(uid);
    if (entry) entry->pw_name = getenv("USER");
    return entry;
}

int gethostname(char* name, size_t size) noexcept {
    return snprintf(name, size, "head") < 0;
}

int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
    return REAL(getaddrinfo)(name ? "127.0.0.1" : name, service, hints, found);
}

int connect(int descriptor, const sockaddr* address, socklen_t size) {
    sockaddr_storage copy{};
    memcpy(&copy, address, size);
    // IPv6 has its port in the same place.
    in_port_t& port = reinterpret_cast<sockaddr_in&>(copy).sin_port;
    char variable[32];
    snprintf(variable, sizeof variable, "MANUAL_PORT_%d", ntohs(port));
    if (const char* other = getenv(variable); other && address->sa_family != AF_UNIX)
        port = htons(static_cast<in_port_t>(atoi(other)));
    return REAL(connect)(descriptor, reinterpret_cast<sockaddr*>(&copy), size);
}
}
