//! Maps, sorting, JSON, hashing, threads, odd integers and vectors, with Zig's standard library.

const std = @import("std");
const print = std.debug.print;

const Entry = struct { name: []const u8, weight: f64, tags: []const u21 };
const Packed = packed struct { flag: bool, small: u3, middle: i21, wide: u65 };

threadlocal var calls: u32 = 0;
var total = std.atomic.Value(u64).init(0);

fn hide(value: anytype) @TypeOf(value) {
    var copy = value;
    const pointer: *volatile @TypeOf(value) = &copy;
    return pointer.*;
}

fn count(step: u32) void {
    for (0..1000) |_| calls += step;
    _ = total.fetchAdd(calls, .acq_rel);
}

fn collections(allocator: std.mem.Allocator) !void {
    var map = std.AutoHashMap(u33, i96).init(allocator);
    defer map.deinit();
    var random = std.Random.DefaultPrng.init(7);
    var numbers: [300]u33 = undefined;
    for (&numbers) |*number| {
        number.* = random.random().int(u33) % 211;
        (try map.getOrPutValue(number.*, 1)).value_ptr.* *= -1009;
    }
    std.mem.sort(u33, &numbers, {}, std.sort.desc(u33));
    print("{d} {any} {?d}\n", .{ map.count(), numbers[0..5], map.get(numbers[0]) });

    const text = "{\"name\": \"caf\\u00e9\", \"weight\": 1.25e-3, \"tags\": [1, 99999]}";
    const parsed = try std.json.parseFromSlice(Entry, allocator, text, .{});
    defer parsed.deinit();
    print("{s} {e} {any}\n", .{ parsed.value.name, parsed.value.weight, parsed.value.tags });
    print("{any}\n", .{std.fmt.parseInt(u7, hide(@as([]const u8, "200")), 10)});

    var digest: [32]u8 = undefined;
    std.crypto.hash.sha2.Sha256.hash(parsed.value.name, &digest, .{});
    print("{x} {x} {?d}\n", .{ &digest, std.hash.Wyhash.hash(1, text), std.mem.indexOf(u8, text, "tags") });
}

fn arithmetic() void {
    const fields = hide(Packed{ .flag = true, .small = 5, .middle = -77777, .wide = 1 << 64 });
    print("{any} {x}\n", .{ fields, @as(u90, @bitCast(fields)) });
    const large = hide(@as(u256, 0xfedcba9876543210_0123456789abcdef));
    print("{d} {d} {d}\n", .{ large * large / 1000003, @popCount(large *| large *| large), @clz(fields.wide >> 9) });
    print("{any} {d}\n", .{ @mulWithOverflow(fields.middle, 100), fields.small <<| 2 });
    inline for (.{ f16, f32, f80, f128 }) |Real| {
        const real = hide(@as(Real, 6.25));
        print("{d} {d}\n", .{ @sqrt(real) * real - @floor(real) / 4, @as(i70, @intFromFloat(-real)) });
    }
    const odd = hide(@Vector(5, u3){ 1, 7, 3, 0, 6 });
    const bytes: @Vector(40, u8) = hide(std.simd.iota(u8, 40));
    const chosen = @select(u8, bytes > @as(@Vector(40, u8), @splat(17)), bytes *% bytes, bytes);
    print("{any} {d} {d}\n", .{ odd +% odd, @reduce(.Max, odd), @reduce(.Xor, chosen) });
}

pub fn main() !void {
    var arena = std.heap.ArenaAllocator.init(std.heap.page_allocator);
    defer arena.deinit();
    try collections(arena.allocator());
    arithmetic();
    var threads: [3]std.Thread = undefined;
    for (&threads, 1..) |*thread, step| thread.* = try std.Thread.spawn(.{}, count, .{@as(u32, @intCast(step))});
    for (threads) |thread| thread.join();
    print("{d} {d}\n", .{ total.load(.acquire), calls });
}
