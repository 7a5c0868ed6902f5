// A copying garbage collector that finds its roots through the stack maps of program.ll.
//
// It collects at every allocation and overwrites the space that it leaves, so a pointer that was missed shows at once.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Cell {
    int64_t value;
    struct Cell *next;
    struct Cell *copy;
} Cell;

// The layout of the .llvm_stackmaps section.
typedef struct { uint32_t version, functions, constants, records; } Header;
typedef struct { uint64_t address, frame_bytes, records; } Function;
typedef struct { uint16_t kind, size, base_register, reserved; int32_t offset; } Location;
typedef struct { uint64_t id; uint32_t offset; uint16_t reserved, count; Location locations[]; } Record;

enum { CELLS = 256, INDIRECT = 3, RSP = 7 };

static const Header *maps;
static Cell spaces[2][CELLS], *space = spaces[0];
static size_t used;

void gc_start(const Header *stack_maps) { maps = stack_maps; }

size_t gc_cells_in_use(void) { return used; }

// The record of the call that returns to `address`, and the size of its function's frame.
static const Record *find_record(uint64_t address, uint64_t *frame_bytes) {
    const Function *functions = (const Function *)(maps + 1);
    const char *next = (const char *)(functions + maps->functions) + 8 * maps->constants;
    for (const Function *function = functions; function < functions + maps->functions; function++) {
        for (uint64_t i = 0; i < function->records; i++) {
            const Record *record = (const Record *)next;
            if (function->address + record->offset == address) {
                *frame_bytes = function->frame_bytes;
                return record;
            }
            next += (sizeof(Record) + record->count * sizeof(Location) + 7) / 8 * 8 + 8;
        }
    }
    return NULL;
}

static Cell *evacuate(Cell *cell) {
    if (cell && !cell->copy) {
        space[used] = *cell;
        cell->copy = &space[used++];
    }
    return cell ? cell->copy : NULL;
}

static char **slot_of(const Location *location, char *stack) {
    if (location->kind != INDIRECT) return NULL;
    if (location->base_register != RSP) abort();
    return (char **)(stack + location->offset);
}

// After three constants and the deoptimization state come pairs: an object, and a pointer into it.
static void relocate_frame(const Record *record, char *stack) {
    size_t first = 3 + (size_t)record->locations[2].offset;
    char *moved[record->count];
    // One slot can be the base of several pairs, so all are read before any is written.
    for (size_t i = first; i + 1 < record->count; i += 2) {
        char **base = slot_of(&record->locations[i], stack), **derived = slot_of(&record->locations[i + 1], stack);
        if (derived) moved[i] = base ? (char *)evacuate((Cell *)*base) + (*derived - *base) : *derived;
    }
    for (size_t i = first; i + 1 < record->count; i += 2) {
        char **derived = slot_of(&record->locations[i + 1], stack);
        if (derived) *derived = moved[i];
    }
}

static void collect(uint64_t *return_address) {
    Cell *old = space;
    space = spaces[old == spaces[0]];
    used = 0;
    uint64_t frame_bytes;
    for (const Record *record; (record = find_record(*return_address, &frame_bytes));) {
        char *stack = (char *)(return_address + 1);
        relocate_frame(record, stack);
        return_address = (uint64_t *)(stack + frame_bytes);
    }
    for (size_t scanned = 0; scanned < used; scanned++) space[scanned].next = evacuate(space[scanned].next);
    memset(old, 0xdd, sizeof spaces[0]);
}

Cell *gc_allocate(void) {
    collect((uint64_t *)__builtin_frame_address(0) + 1);
    if (used == CELLS) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    space[used] = (Cell){0};
    return &space[used++];
}
