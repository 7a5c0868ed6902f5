//! Rows are separated by `; `. They are a whole function if they start with `entry:`, and else the body of a loop.

/// What must happen, and the rows. `+text` must occur more often after the pass and `-text` less often; with nothing,
/// the function must stay as it is.
pub type Case = (&'static str, &'static str);

pub const INCREMENT: &str = "%x = load i32, ptr %pb; %y = add i32 %x, 1; store i32 %y, ptr %pa";

#[rustfmt::skip]
pub const CASES: &[(&str, &[Case])] = &[
    ("loop-rotate", &[
        ("+icmp", "entry:; br label %test; test:; %i = phi i64 [0, %entry], [%next, %body]; %x = load i32, ptr %b
            %more = icmp slt i64 %i, %n; br i1 %more, label %body, label %exit
            body:; %p = getelementptr i32, ptr %a, i64 %i; %y = add i32 %x, 1; store i32 %y, ptr %p; %next = add i64 %i, 3
            br label %test; exit:; %w = zext i32 %x to i64; %r = add i64 %w, %i; ret i64 %r"),
        ("", INCREMENT),
    ]),
    ("licm", &[
        ("+%k = mul i64 %n, %n\n  br label %loop", "%k = mul i64 %n, %n; %t = add i64 %s, %k"),
        ("+phi", "%x = load i32, ptr %b; %y = mul i32 %x, 3; store i32 %y, ptr %b"),
        ("", "%x = load i32, ptr %b; %y = mul i32 %x, 3; store i32 %y, ptr %pa"),
        ("+fmul", "%k = uitofp i64 %i to float; %q = fdiv arcp float %k, 4.0; store float %q, ptr %pa"),
        ("", "%k = uitofp i64 %i to float; %q = fdiv float %k, 3.0; store float %q, ptr %pa"),
        ("", "%x = load volatile i64, ptr %b; %t = add i64 %s, %x"),
        ("", "%c = icmp ugt i64 %i, 99; br i1 %c, label %rare, label %join
            rare:; %q = udiv i64 7, %n; %x = load i64, ptr %b; br label %join; join:; %u = phi i64 [%q, %rare], [%s, %loop]
            %t = add i64 %u, 1"),
    ]),
    ("indvars", &[
        ("-sext i32 %i", "entry:; %m = trunc i64 %n to i32; br label %loop; loop:; %i = phi i32 [-3, %entry], [%next, %loop]
            %w = sext i32 %i to i64; %p = getelementptr i32, ptr %a, i64 %w; store i32 %i, ptr %p; %next = add nsw i32 %i, 1
            %more = icmp slt i32 %next, %m; br i1 %more, label %loop, label %exit; exit:; ret i64 %w"),
        ("", "entry:; br label %loop; loop:; %i = phi i8 [120, %entry], [%next, %loop]
            %w = sext i8 %i to i64; %p = getelementptr i8, ptr %a, i64 %w; store i8 %i, ptr %p; %next = add i8 %i, 1
            %more = icmp ne i8 %next, -120; br i1 %more, label %loop, label %exit; exit:; ret i64 %w"),
        ("-urem", "%k = add nuw i64 %i, 1; %r = urem i64 %k, 40; %t = add i64 %s, %r; bound 40"),
        ("", "%k = add nuw i64 %i, 2; %r = urem i64 %k, 40; %t = add i64 %s, %r; bound 40"),
        ("-br i1", "%ok = icmp ult i64 %i, 40; br i1 %ok, label %on, label %out; out:; ret i64 %i; on:; bound 40"),
        ("", "%ok = icmp ult i64 %i, 39; br i1 %ok, label %on, label %out; out:; ret i64 %i; on:; bound 40"),
    ]),
    ("loop-idiom", &[
        ("+memset", "store i32 -1, ptr %pa"),
        ("+memmove", "%q = getelementptr i32, ptr %pa, i64 2; %x = load i32, ptr %q; store i32 %x, ptr %pa"),
        ("", "%q = getelementptr i32, ptr %pa, i64 2; %x = load i32, ptr %pa; store i32 %x, ptr %q"),
        ("", "%x = load i32, ptr %pb; store i32 %x, ptr %pa"),
        ("", "store i32 1, ptr %pa"),
        ("", "store i16 0, ptr %pa"),
        ("", "store volatile i32 0, ptr %pa"),
        ("+strlen", "entry:; %z = getelementptr i8, ptr %a, i64 %n; store i8 0, ptr %z; br label %loop
            loop:; %i = phi i64 [0, %entry], [%next, %loop]; %p = getelementptr i8, ptr %a, i64 %i; %x = load i8, ptr %p
            %next = add i64 %i, 1; %more = icmp ne i8 %x, 0; br i1 %more, label %loop, label %exit; exit:; ret i64 %i"),
        ("+ctpop", "entry:; %m = sub i64 %n, 1; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]
            %x = phi i64 [%m, %entry], [%y, %loop]; %less = add i64 %x, -1; %y = and i64 %less, %x; %next = add i64 %i, 1
            %more = icmp ne i64 %y, 0; br i1 %more, label %loop, label %exit; exit:; ret i64 %next"),
        ("+ctlz", "entry:; %m = sub i64 %n, 2; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]
            %x = phi i64 [%m, %entry], [%y, %loop]; %y = lshr i64 %x, 1; %next = add i64 %i, 1
            %more = icmp ne i64 %y, 0; br i1 %more, label %loop, label %exit; exit:; ret i64 %next"),
        ("", "entry:; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]
            %x = phi i64 [%n, %entry], [%y, %loop]; %y = lshr i64 %x, 2; %next = add i64 %i, 1
            %more = icmp ne i64 %y, 0; br i1 %more, label %loop, label %exit; exit:; ret i64 %next"),
    ]),
    ("loop-deletion", &[
        ("-phi", "%t = add i64 %s, %n"),
        ("-phi", "%t = add i64 %s, %i"),
        ("-phi", "%k = sub i64 %n, %i; %q = mul i64 %k, %i; %t = add i64 %q, %s"),
        ("", "%t = xor i64 %s, %i"),
        ("", "store i32 1, ptr %pa"),
        ("", "entry:; br label %loop; loop:; %i = phi i64 [%n, %entry], [%half, %loop]; %half = lshr i64 %i, 1
            %more = icmp ne i64 %half, 0; br i1 %more, label %loop, label %exit; exit:; ret i64 0"),
    ]),
    ("loop-unroll", &[
        ("-phi", "%x = load i64, ptr %pa; %t = xor i64 %s, %x; bound 5"),
        ("-phi i64 [ 0", "%c = icmp eq i64 %i, %n; br i1 %c, label %out, label %on; out:; ret i64 %s; on:
            %t = mul i64 %s, 7; bound 4"),
        ("+mul", "entry:; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]; %s = phi i64 [1, %entry], [%t, %loop]
            %t = mul i64 %s, 7; %next = add i64 %i, 1; %more = icmp ne i64 %next, %n; br i1 %more, label %loop, label %exit
            exit:; ret i64 %t"),
        ("+xor", "%x = mul i64 %i, 7; %y = lshr i64 %x, 3; %z = xor i64 %x, %y; %w = mul i64 %z, 5; %t = add i64 %s, %w"),
        ("", "%x = mul i64 %s, 7; %y = lshr i64 %x, 3; %z = xor i64 %x, %y; %w = mul i64 %z, 5; %t = add i64 %i, %w"),
        ("+store", "%x = load i32, ptr %pb; %c = icmp slt i32 %x, 0; br i1 %c, label %low, label %on
            low:; store i32 0, ptr %pa; br label %on; on:; %t = xor i64 %s, %i"),
        ("-phi", "entry:; br label %loop; loop:; %i = phi i64 [3, %entry], [%next, %loop]; %p = getelementptr i8, ptr %a, i64 %i
            store i8 1, ptr %p; %next = shl i64 %i, 1; %more = icmp ult i64 %next, 48; br i1 %more, label %loop, label %exit
            exit:; ret i64 %next"),
        ("", "%x = load i32, ptr %pa; %d = uitofp i32 %x to double; %r = call double @sqrt(double %d); %w = fptoui double %r to i64
            %t = xor i64 %s, %w; bound 300"),
    ]),
    ("loop-load-elim", &[
        ("+phi", "entry:; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]; %best = phi ptr [%b, %entry], [%kept, %loop]
            %p = getelementptr i32, ptr %a, i64 %i; %x = load i32, ptr %best; %y = load i32, ptr %p; %c = icmp slt i32 %x, %y
            %kept = select i1 %c, ptr %p, ptr %best; %next = add i64 %i, 1; %more = icmp ne i64 %next, %n
            br i1 %more, label %loop, label %exit; exit:; store i32 5, ptr %kept; ret i64 0"),
        ("+phi", "%q = getelementptr i32, ptr %pa, i64 1; %x = load i32, ptr %pa; %y = mul i32 %x, 3; store i32 %y, ptr %q"),
        ("", "%q = getelementptr i32, ptr %pa, i64 1; %x = load i32, ptr %pa; store i32 %x, ptr %q; store i32 5, ptr %pb"),
    ]),
    ("simple-loop-unswitch", &[
        ("+freeze", "%c = icmp ugt i64 %n, 9; br i1 %c, label %big, label %on; big:; store i32 1, ptr %pa; br label %on
            on:; %t = add i64 %s, %i"),
        ("-switch", "switch i64 %n, label %on [i64 2, label %two i64 7, label %seven]; two:; store i32 2, ptr %pa
            br label %on; seven:; store i32 7, ptr %pb; br label %on; on:; %t = add i64 %s, %i"),
        ("", "%c = icmp ugt i64 %i, 9; br i1 %c, label %big, label %on; big:; store i32 1, ptr %pa; br label %on; on:"),
    ]),
    ("loop-interchange", &[
        ("+icmp eq", "br label %inner; inner:; %j = phi i64 [0, %loop], [%k, %inner]
            %p = getelementptr [16 x i32], ptr %pa, i64 %j; %x = load i32, ptr %p; %w = trunc i64 %j to i32
            %y = mul i32 %x, %w; store i32 %y, ptr %p; %k = add nuw i64 %j, 1; %go = icmp ult i64 %k, 5
            br i1 %go, label %inner, label %on; on:"),
        ("", "br label %inner; inner:; %j = phi i64 [0, %loop], [%k, %inner]
            %p = getelementptr [16 x i32], ptr %pa, i64 %j; %q = getelementptr i32, ptr %p, i64 15; %x = load i32, ptr %q
            store i32 %x, ptr %p; %k = add nuw i64 %j, 1; %go = icmp ult i64 %k, 5; br i1 %go, label %inner, label %on; on:"),
    ]),
    ("loop-reduce", &[
        ("-smax", "entry:; %m = sub i64 %n, 7; %most = call i64 @llvm.smax.i64(i64 %m, i64 1); br label %loop
            loop:; %i = phi i64 [0, %entry], [%next, %loop]; %next = add i64 %i, 1; %more = icmp ne i64 %next, %most
            br i1 %more, label %loop, label %exit; exit:; ret i64 %i"),
        ("-select", "entry:; %m = sub i64 %n, 7; %c = icmp sgt i64 %m, 0; %k = add nsw i64 %m, 1; %most = select i1 %c, i64 %k, i64 1
            br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]; %next = add i64 %i, 1; %done = icmp eq i64 %next, %most
            br i1 %done, label %exit, label %loop; exit:; ret i64 %i"),
        ("", "entry:; %most = call i64 @llvm.umax.i64(i64 %n, i64 5); br label %loop
            loop:; %i = phi i64 [0, %entry], [%next, %loop]; %next = add i64 %i, 1; %more = icmp ne i64 %next, %most
            br i1 %more, label %loop, label %exit; exit:; ret i64 %i"),
        ("+phi ptr", "%k = mul i64 %i, 3; %p = getelementptr i32, ptr %a, i64 %k; store i32 1, ptr %p"),
        ("-add i64", "%k = add i64 %i, %n; %p = getelementptr i32, ptr %a, i64 %k; store i32 1, ptr %p"),
        ("", INCREMENT),
    ]),
    ("loop-vectorize", &[
        ("+<4 x i32>", INCREMENT),
        ("+reduce.xor", "%x = load i32, ptr %pa; %w = zext i32 %x to i64; %t = xor i64 %s, %w"),
        ("+<4 x i32>", "%ok = icmp ult i64 %i, 30; br i1 %ok, label %on, label %out; out:; ret i64 %i; on:
            %x = load i32, ptr %pb; store i32 %x, ptr %pa"),
        ("+<4 x i32>", "%k = sub i64 20, %i; %ok = icmp ult i64 %k, %n; br i1 %ok, label %on, label %out; out:; ret i64 %i; on:
            %x = load i32, ptr %pb; store i32 %x, ptr %pa"),
        ("+mul <", "%p = getelementptr i8, ptr %a, i64 %i; %x = load i8, ptr %p; %w = zext i8 %x to i32; %y = mul i32 %w, 200
            %q = udiv i32 %y, 255; %z = trunc i32 %q to i8; store i8 %z, ptr %p"),
        ("+select", "%x = load i32, ptr %pb; %c = icmp slt i32 %x, 0; br i1 %c, label %low, label %high
            low:; store i32 0, ptr %pa; br label %on; high:; store i32 %x, ptr %pa; br label %on; on:"),
        ("+add <16 x i8>", "%p = getelementptr i8, ptr %a, i64 %i; %x = load i8, ptr %p; %w = zext i8 %x to i32
            %y = add i32 %w, 77; %z = trunc i32 %y to i8; store i8 %z, ptr %p"),
        ("+uadd.sat", "%p = getelementptr i8, ptr %a, i64 %i; %x = load i8, ptr %p; %w = zext i8 %x to i32
            %y = add i32 %w, 77; %m = call i32 @llvm.umin.i32(i32 %y, i32 255); %z = trunc i32 %m to i8; store i8 %z, ptr %p"),
        ("+mul <", "%x = load i32, ptr %pb; %y = sdiv i32 %x, 7; store i32 %y, ptr %pa"),
        ("+shufflevector", "%p = getelementptr i64, ptr %b, i64 %i; %q = getelementptr i32, ptr %p, i64 1
            %x = load i32, ptr %p; %y = load i32, ptr %q; %z = sub i32 %x, %y; store i32 %z, ptr %pa"),
        ("+add <", "%p = getelementptr i64, ptr %a, i64 %i; %q = getelementptr i32, ptr %p, i64 1; %x = load i32, ptr %p
            %u = add i32 %x, 5; store i32 %u, ptr %p; %y = load i32, ptr %q; %v = add i32 %y, 5; store i32 %v, ptr %q"),
        ("+<4 x i32>", "%j = trunc i64 %i to i32; %k = add i32 %j, 3; %w = zext i32 %k to i64
            %p = getelementptr i32, ptr %a, i64 %w; store i32 %j, ptr %p"),
        ("", "%q = getelementptr i32, ptr %pa, i64 1; %x = load i32, ptr %pa; %y = add i32 %x, 1; store i32 %y, ptr %q"),
        ("+reduce.smax", "%x = load i32, ptr %pa; %c = icmp slt i32 %x, 0; %t = select i1 %c, i64 %i, i64 %s"),
        ("+reduce.or", "%x = load i32, ptr %pa; %c = icmp ult i32 %x, 99999999; %t = select i1 %c, i64 %n, i64 %s"),
        ("", "%x = load i32, ptr %pa; %c = icmp slt i32 %x, 0; %w = zext i32 %x to i64; %t = select i1 %c, i64 %w, i64 %s"),
        ("+reduce.add", "%x = load i32, ptr %pb; %w = zext i32 %x to i64; %t = add i64 %s, %w; store i64 %t, ptr %a"),
        ("", "%x = load i32, ptr %pb; %w = zext i32 %x to i64; %t = add i64 %s, %w; store i64 %s, ptr %a"),
        ("+icmp eq <", "%x = load i32, ptr %pb; %k = and i32 %x, 7; switch i32 %k, label %on [i32 1, label %one i32 4, label %one]
            one:; %y = xor i32 %x, 9; br label %on; on:; %z = phi i32 [%y, %one], [%x, %loop]; store i32 %z, ptr %pa"),
        ("+smin.v", "%x = load i32, ptr %pb; %h = ashr i32 %x, 22; %y = call i32 @llvm.smax.i32(i32 %h, i32 0)
            %z = call i32 @llvm.smin.i32(i32 %y, i32 255); %w = trunc i32 %z to i8; %p = getelementptr i8, ptr %a, i64 %i
            store i8 %w, ptr %p"),
        ("+bitcast <8 x i16>", "%p = getelementptr i16, ptr %a, i64 %i; %x = load i16, ptr %p; %w = sext i16 %x to i32
            %y = mul i32 %w, -12345; %h = ashr i32 %y, 17; %z = trunc i32 %h to i16; store i16 %z, ptr %p"),
        ("+<4 x i32>", "entry:; %end = getelementptr i32, ptr %a, i64 %n; %last = ptrtoint ptr %end to i64; br label %loop
            loop:; %p = phi ptr [%a, %entry], [%q, %loop]; store i32 7, ptr %p; %q = getelementptr i32, ptr %p, i64 1
            %at = ptrtoint ptr %q to i64; %left = sub i64 %last, %at; %more = icmp sgt i64 %left, 7
            br i1 %more, label %loop, label %exit; exit:; ret i64 0"),
        ("+sitofp <", "%k = uitofp i64 %i to float; store float %k, ptr %pa"),
        ("+fmul <", "entry:; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]; %s = phi float [3.0, %entry], [%t, %loop]
            %p = getelementptr float, ptr %a, i64 %i; store float %s, ptr %p; %t = fadd fast float %s, 0.5; %next = add i64 %i, 1
            %more = icmp ne i64 %next, %n; br i1 %more, label %loop, label %exit; exit:; store float %t, ptr %b; ret i64 0"),
        ("", "%k = and i64 %s, 63; %p = getelementptr i32, ptr %a, i64 %k; %x = load i32, ptr %p; store i32 %x, ptr %pa
            %t = add i64 %s, 5"),
        // The amount may be a NaN, which the first trip must not see.
        ("", "entry:; %k = uitofp i64 %n to float; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]
            %s = phi float [3.0, %entry], [%t, %loop]; %p = getelementptr float, ptr %a, i64 %i; store float %s, ptr %p
            %t = fadd reassoc ninf nsz float %s, %k; %next = add i64 %i, 1
            %more = icmp ne i64 %next, %n; br i1 %more, label %loop, label %exit; exit:; ret i64 0"),
        // A load from a table does not show that its first entry exists.
        ("", "%x = load i32, ptr %pa; %k = and i32 %x, 7; %w = zext i32 %k to i64; %p = getelementptr i32, ptr %b, i64 %w
            %y = load i32, ptr %p; %d = udiv i32 %y, 3; %e = udiv i32 %x, 5; %f = xor i32 %d, %e; %g = udiv i32 %f, 9
            %c = icmp eq i32 %g, 1; br i1 %c, label %rare, label %join; rare:; %z = load i32, ptr %b; br label %join
            join:; %u = phi i32 [%z, %rare], [%g, %loop]; %v = zext i32 %u to i64; %t = add i64 %s, %v"),
        ("", "%x = load atomic i32, ptr %pb monotonic, align 4; store i32 %x, ptr %pa"),
        ("", "%x = load volatile i32, ptr %pb; store i32 %x, ptr %pa"),
        ("", "%x = load i32, ptr %pb; %c = icmp slt i32 %x, 0; br i1 %c, label %low, label %on
            low:; store i32 0, ptr %pa; br label %on; on:"),
        ("", "entry:; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]; %s = phi float [0.0, %entry], [%t, %loop]
            %p = getelementptr float, ptr %a, i64 %i; %x = load float, ptr %p; %t = fadd float %s, %x; %next = add i64 %i, 1
            %more = icmp ne i64 %next, %n; br i1 %more, label %loop, label %exit; exit:; store float %t, ptr %b; ret i64 0"),
    ]),
    ("reassociate", &[
        ("-sub", "%u = add i64 %i, %n; %v = add i64 %u, %s; %t = sub i64 %v, %i"),
        ("", "%u = xor i64 %i, %n; %t = mul i64 %u, %s"),
    ]),
    ("slp-vectorizer", &[
        ("+fsub <2 x float>", "%qa = getelementptr i8, ptr %pa, i64 4; %qb = getelementptr i8, ptr %pb, i64 4
            %x = load float, ptr %pb; %y = load float, ptr %qb; %u = fsub float 1.0, %x; %v = fsub float 2.0, %y
            store float %u, ptr %pa; store float %v, ptr %qa"),
        ("", "%qa = getelementptr i8, ptr %pa, i64 4; %qb = getelementptr i8, ptr %pb, i64 4
            %x = load float, ptr %pb; %u = fsub float 1.0, %x; store float %u, ptr %pa
            %y = load float, ptr %qb; %v = fsub float 2.0, %y; store float %v, ptr %qa"),
    ]),
    ("scalarizer", &[
        ("+select i1", "%x = load <4 x i32>, ptr %pa, align 4; %y = load <4 x i32>, ptr %pb, align 4
            %c = icmp slt <4 x i32> %x, %y; %z = select <4 x i1> %c, <4 x i32> %x, <4 x i32> splat (i32 3)
            %r = shufflevector <4 x i32> %z, <4 x i32> %y, <2 x i32> <i32 3, i32 4>; store <2 x i32> %r, ptr %pa, align 4"),
        ("-phi <", "entry:; br label %loop; loop:; %v = phi <2 x i64> [<i64 0, i64 5>, %entry], [%w, %loop]
            %w = add <2 x i64> %v, <i64 1, i64 9>; %i = extractelement <2 x i64> %w, i32 0; %more = icmp ne i64 %i, %n
            br i1 %more, label %loop, label %exit; exit:; %r = extractelement <2 x i64> %w, i32 1; ret i64 %r"),
        ("", "%x = load <4 x i32>, ptr %pb, align 4; store <4 x i32> %x, ptr %pa, align 4"),
    ]),
    ("scalarize-masked-mem-intrin", &[
        ("-masked", "%k = trunc i64 %i to i4; %m = bitcast i4 %k to <4 x i1>
            %x = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %pb, <4 x i1> %m, <4 x i32> splat (i32 9))
            store <4 x i32> %x, ptr %pa, align 4"),
        ("-masked", "%k = trunc i64 %i to i4; %m = bitcast i4 %k to <4 x i1>; %x = load <4 x i32>, ptr %pb, align 4
            call void @llvm.masked.compressstore.v4i32(<4 x i32> %x, ptr %pa, <4 x i1> %m)"),
        ("-masked", "%p = getelementptr i32, ptr %pa, <2 x i64> <i64 5, i64 99999999999>
            call void @llvm.masked.scatter.v2i32.v2p0(<2 x i32> <i32 1, i32 2>, <2 x ptr> %p, <2 x i1> <i1 true, i1 false>)"),
        ("+store <2 x i32>", "call void @llvm.masked.store.v2i32.p0(<2 x i32> <i32 1, i32 2>, ptr %pa, <2 x i1> splat (i1 true))"),
        ("", INCREMENT),
    ]),
    ("partially-inline-libcalls", &[
        ("+fcmp olt", "%x = load i32, ptr %pa; %d = sitofp i32 %x to double; %r = call double @sqrt(double %d)
            %t = call i64 @llvm.fptosi.sat.i64.f64(double %r)"),
        ("-@sqrt", "%d = uitofp i64 %i to double; %r = call double @sqrt(double %d); %t = bitcast double %r to i64"),
        ("", "%d = uitofp i64 %i to double; %r = call double @sqrt(double %d) nobuiltin; %t = bitcast double %r to i64"),
    ]),
];
