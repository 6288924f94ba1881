// libgatord-redirect.so, for LD_PRELOAD.

#include "gatord/mock/redirect.hpp"

[[gnu::visibility("default")]] int redirect_connect(int socket, const sockaddr* address,
                                                    socklen_t size) __asm__("connect");
int redirect_connect(int socket, const sockaddr* address, socklen_t size) {
  return gatord::mock::detail::redirected_connect(socket, address, size);
}
