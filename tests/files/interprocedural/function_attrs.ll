; pilaster opt --passes inferattrs,function-attrs

@counter = global i32 0
@kept = global ptr null

declare void @unknown()
declare i64 @strlen(ptr)
declare i32 @strcmp(ptr)
declare i32 @personality(...)

define i32 @local_only(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %r = load i32, ptr %slot
  ret i32 %r
}

define void @copies(ptr %to, ptr %from, ptr %unused) {
  %x = call i64 @strlen(ptr %from)
  store i64 %x, ptr %to
  ret void
}

define void @through_a_callee(ptr %from) {
  call void @copies(ptr @counter, ptr %from, ptr null)
  ret void
}

define i1 @escapes_and_compares(ptr %stored, ptr %compared) {
  store ptr %stored, ptr @kept
  %r = icmp eq ptr %compared, @counter
  ret i1 %r
}

define void @recursion_reaches_a_global(ptr %p) {
  store i32 0, ptr %p
  call void @recursion_reaches_a_global(ptr @counter)
  ret void
}

define i32 @volatile(ptr %p) {
  %r = load volatile i32, ptr %p
  ret i32 %r
}

define void @may_spin(i1 %again) {
  br label %loop
loop:
  br i1 %again, label %loop, label %done
done:
  ret void
}

define linkonce_odr i32 @not_the_copy_that_runs(ptr %p) {
  ret i32 0
}

define void @catches_all() personality ptr @personality {
  invoke void @unknown() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  ret void
done:
  ret void
}

define void @catches_some() personality ptr @personality {
  invoke void @unknown() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr @counter
  ret void
done:
  ret void
}
