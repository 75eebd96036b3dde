/* Guarded memory, straight from the operating system. */
#include "buffer.h"

#include "cases.h"
#include "random.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

buffer buffer_create(buffer_request request) {
    size_t page = page_bytes(), offset = 0;
    if (request.place == PLACE_OFF_LINE)
        offset = request.alignment * (size_t)(2 * random_between(0, 7) + 1);
    size_t zone_bytes = (offset + request.bytes + page - 1) / page * page;
    if (request.place == PLACE_AT_END)
        offset = (zone_bytes - request.bytes) / request.alignment * request.alignment;

    unsigned char *mapping =
        mmap(NULL, zone_bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mapping != MAP_FAILED);
    unsigned char *zone = mapping + page;
    /* qemu-user refuses an empty range. */
    require(zone_bytes == 0 || mprotect(zone, zone_bytes, PROT_READ | PROT_WRITE) == 0);
    memset(zone, request.filler, zone_bytes);
    return (buffer){zone + offset, zone, zone_bytes, request};
}

void buffer_make_read_only(const buffer *memory) {
    require(memory->zone_bytes == 0 || mprotect(memory->zone, memory->zone_bytes, PROT_READ) == 0);
}

static bool is_filled(const unsigned char *begin, const unsigned char *end, unsigned char filler) {
    return begin == end ||
           (*begin == filler && memcmp(begin, begin + 1, (size_t)(end - begin - 1)) == 0);
}

bool buffer_slack_is_intact(const buffer *memory) {
    unsigned char filler = memory->request.filler;
    return is_filled(memory->zone, memory->data, filler) &&
           is_filled(memory->data + memory->request.bytes, memory->zone + memory->zone_bytes,
                     filler);
}

void buffer_destroy(const buffer *memory) {
    require(munmap(memory->zone - page_bytes(), memory->zone_bytes + 2 * page_bytes()) == 0);
}
