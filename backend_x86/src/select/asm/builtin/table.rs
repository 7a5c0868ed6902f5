//! The `llvm.x86.*` intrinsics whose instructions our own encoder lacks.

/// The role of each argument, and the intrinsics that have these arguments.
///
/// A name lacks its extension, `mask.` and its width, and may end in `*` to stand for all that start so. Its instruction
/// follows `=`, or else is the name without dots, after a `v` unless it is of MMX. In an instruction, `%` is the letter
/// for the width of the data's lanes, and `^` for that of the indices.
///
/// | role | the argument |
/// |---|---|
/// | `d` | is in the destination beforehand |
/// | `1`, `2` | is the first or the second source |
/// | `c` | is the count of a shift, which the `i` in the name announces |
/// | `i` | is the immediate |
/// | `k` | selects the lanes that are written |
/// | `r`, `e` | gives the rounding; may suppress exceptions |
/// | `m`, `x`, `s` | is the base, the indices, or the scale of an address |
///
/// The narrower forms lack a last `k`, `r` or `e`.
pub static FAMILIES: &[(&str, &str)] = &[
    // Floating point
    (
        "12r",
        "add.pd add.ps sub.pd sub.ps mul.pd mul.ps div.pd div.ps cvtsi2sd64=vcvtsi2sd cvtsi2ss32=vcvtsi2ss \
         cvtsi2ss64=vcvtsi2ss cvtusi2ss cvtusi642sd=vcvtusi2sd cvtusi642ss=vcvtusi2ss",
    ),
    ("12e", "max.pd max.ps min.pd min.ps"),
    ("d21r", "vfmadd.pd=vfmadd132pd vfmadd.ps=vfmadd132ps vfmaddsub.pd=vfmaddsub132pd vfmaddsub.ps=vfmaddsub132ps"),
    ("d12r", "vfmadd.f64=vfmadd213sd vfmadd.f32=vfmadd213ss"),
    (
        "12dkr",
        "add.sd add.ss sub.sd sub.ss mul.sd mul.ss div.sd div.ss sqrt.sd sqrt.ss scalef.pd scalef.ps scalef.sd \
         scalef.ss cvtsd2ss",
    ),
    ("12dke", "max.sd max.ss min.sd min.ss getexp.sd getexp.ss cvtss2sd rcp14.sd rcp14.ss rsqrt14.sd rsqrt14.ss"),
    ("12idke", "range.pd range.ps getmant.sd getmant.ss"),
    ("12dkie", "range.sd range.ss reduce.sd reduce.ss rndscale.sd rndscale.ss"),
    ("1idke", "getmant.pd getmant.ps reduce.pd reduce.ps rndscale.pd rndscale.ps vcvtps2ph"),
    ("d12ike", "fixupimm.pd fixupimm.ps fixupimm.sd fixupimm.ss"),
    ("12ike", "cmp.pd cmp.ps cmp.sd cmp.ss"),
    ("12ie", "vcomi.sd=vcmpsd vcomi.ss=vcmpss"),
    ("1ik", "fpclass.pd fpclass.ps fpclass.sd fpclass.ss"),
    (
        "1r",
        "sqrt.pd sqrt.ps vcvtsd2si*=vcvtsd2si vcvtsd2usi*=vcvtsd2usi vcvtss2si*=vcvtss2si vcvtss2usi*=vcvtss2usi \
         sitofp.round.v16f32*=vcvtdq2ps sitofp.round.v8f32.v8i64=vcvtqq2ps sitofp.round.v4f32.v4i64=vcvtqq2ps \
         sitofp.round.v8f64.v8i64=vcvtqq2pd sitofp.round.v4f64.v4i64=vcvtqq2pd sitofp.round.v2f64.v2i64=vcvtqq2pd \
         uitofp.round.v16f32*=vcvtudq2ps uitofp.round.v8f32.v8i64=vcvtuqq2ps uitofp.round.v4f32.v4i64=vcvtuqq2ps \
         uitofp.round.v8f64.v8i64=vcvtuqq2pd uitofp.round.v4f64.v4i64=vcvtuqq2pd uitofp.round.v2f64.v2i64=vcvtuqq2pd",
    ),
    ("1e", "cvttsd2si*=vcvttsd2si cvttsd2usi*=vcvttsd2usi cvttss2si*=vcvttss2si cvttss2usi*=vcvttss2usi"),
    ("1dkr", "cvtpd2dq cvtpd2udq cvtpd2qq cvtpd2uqq cvtpd2ps cvtps2dq cvtps2udq cvtps2qq cvtps2uqq cvtqq2ps cvtuqq2ps"),
    (
        "1dke",
        "cvttpd2dq cvttpd2udq cvttpd2qq cvttpd2uqq cvttps2dq cvttps2udq cvttps2qq cvttps2uqq cvtps2pd vcvtph2ps \
         getexp.pd getexp.ps rcp14.pd rcp14.ps rsqrt14.pd rsqrt14.ps cvtneps2bf16 vcvtneps2bf16",
    ),
    // Integers
    (
        "12",
        "packssdw packsswb packusdw packuswb pavg.b pavg.w pmaddubs.w pmaddw.d pmul.hr.sw pmulh.w pmulhu.w psad.bw \
         pshuf.b pmultishift.qb vpshufbitqmb psll.w psll.d psll.q psrl.w psrl.d psrl.q psra.w psra.d psra.q psllv.w \
         psllv.d psllv.q psrlv.w psrlv.d psrlv.q psrav.w psrav.d psrav.q vpermilvar.pd=vpermilpd \
         vpermilvar.ps=vpermilps kadd.b=kaddb kadd.w=kaddw kadd.d=kaddd kadd.q=kaddq cvtne2ps2bf16 aesenc aesenclast \
         aesdec aesdeclast vgf2p8mulb vsm4key4 vsm4rnds4",
    ),
    ("1c", "pslli.w pslli.d pslli.q psrli.w psrli.d psrli.q psrai.w psrai.d psrai.q"),
    ("12i", "dbpsadbw pclmulqdq vgf2p8affineqb vgf2p8affineinvqb"),
    ("1", "conflict.*=vpconflict%"),
    ("d12i", "pternlog.*=vpternlog% vsm3rnds2"),
    ("d12", "vpdpb* vpdpw* dpbf16ps vpmadd52h.uq vpmadd52l.uq vpermi2var.*=vpermt2% vsha512rnds2 vsm3msg1 vsm3msg2"),
    ("d1", "vsha512msg1 vsha512msg2"),
    ("21", "permvar.*=vperm%"),
    // Memory, and moving lanes
    ("m1k", "compress.store.*=vpcompress%"),
    ("mdk", "expand.load.*=vpexpand%"),
    ("1dk", "pmov* compress.*=vpcompress% expand.*=vpexpand%"),
    ("dmxks", "gather*=vpgather^%"),
    ("mkx1s", "scatter*=vpscatter^%"),
];

/// As [`FAMILIES`], for the registers of MMX, which clang used up to version 19.
pub static MMX_FAMILIES: &[(&str, &str)] = &[
    ("1", "pmovmskb pabs.* cvtpd2pi cvttpd2pi cvtps2pi cvttps2pi cvtpi2pd"),
    ("1i", "pextr.w pshuf.w"),
    ("d1i", "pinsr.w palignr.b=palignr"),
    ("dc", "pslli.* psrli.* psrai.*"),
    ("m1", "movnt.dq=movntq"),
    (
        "d1",
        "pack* punpck* padd* psub* pand pandn por pxor pavg.* pcmp* pmadd* pmax* pmin* pmul* psad.bw psll.* psrl.* \
         psra.* phadd.* phsub.* pshuf.b psign.* cvtpi2ps",
    ),
];

/// The other intrinsics, by their whole names without a width, as Intel text and its constraints.
pub static STATEMENTS: &[(&str, &str, &str)] = &[
    ("avx512.broadcastmb", "vpbroadcastmb2q $0, $1", "=x,k"),
    ("avx512.broadcastmw", "vpbroadcastmw2d $0, $1", "=x,k"),
    ("avx512.ktestc.b", "ktestb $1, $2", "={@ccc},k,k"),
    ("avx512.ktestc.w", "ktestw $1, $2", "={@ccc},k,k"),
    ("avx512.ktestc.d", "ktestd $1, $2", "={@ccc},k,k"),
    ("avx512.ktestc.q", "ktestq $1, $2", "={@ccc},k,k"),
    ("avx512.ktestz.b", "ktestb $1, $2", "={@ccz},k,k"),
    ("avx512.ktestz.w", "ktestw $1, $2", "={@ccz},k,k"),
    ("avx512.ktestz.d", "ktestd $1, $2", "={@ccz},k,k"),
    ("avx512.ktestz.q", "ktestq $1, $2", "={@ccz},k,k"),
    ("avx512.vp2intersect.d", "vp2intersectd k2, $2, $3", "={k2},={k3},x,x"),
    ("avx512.vp2intersect.q", "vp2intersectq k2, $2, $3", "={k2},={k3},x,x"),
    ("mmx.emms", "emms", ""),
    ("mmx.maskmovq", "maskmovq $0, $1", "y,y,{di}"),
    ("sse3.monitor", "monitor", "{ax},{cx},{dx}"),
    ("sse3.mwait", "mwait", "{cx},{ax}"),
    ("sse4a.extrq", "extrq $0, $2", "=x,0,x"),
    ("sse4a.extrqi", "extrq $0, $2, $3", "=x,0,N,N"),
    ("sse4a.insertq", "insertq $0, $2", "=x,0,x"),
    ("sse4a.insertqi", "insertq $0, $2, $3, $4", "=x,0,x,N,N"),
    ("tbm.bextri.u32 tbm.bextri.u64", "bextr $0, $1, $2", "=r,r,n"),
    ("flags.read.u64", "pushfq; pop $0", "=r"),
    ("flags.write.u64", "push $0; popfq", "r"),
    ("int", "int $0", "N"),
    ("xbegin", "mov eax, -1; xbegin .Lxbegin${:uid}; .Lxbegin${:uid}:", "={ax}"),
    ("xend", "xend", ""),
    ("xabort", "xabort $0", "N"),
    ("xtest", "xtest", "={@ccnz}"),
    ("xsusldtrk", "xsusldtrk", ""),
    ("xresldtrk", "xresldtrk", ""),
    ("xsetbv", "xsetbv", "{cx},{dx},{ax}"),
    ("xsaves", "xsaves [$0]", "r,{dx},{ax}"),
    ("xsaves64", "xsaves64 [$0]", "r,{dx},{ax}"),
    ("xrstors", "xrstors [$0]", "r,{dx},{ax},~x"),
    ("xrstors64", "xrstors64 [$0]", "r,{dx},{ax},~x"),
    ("rdpkru", "xor ecx, ecx; rdpkru", "={ax},~{cx},~{dx}"),
    ("wrpkru", "xor ecx, ecx; xor edx, edx; wrpkru", "{ax},~{cx},~{dx}"),
    ("rdpru", "rdpru; shl rdx, 32; or rax, rdx", "={ax},{cx},~{dx}"),
    ("umonitor", "umonitor $0", "r"),
    ("umwait", "umwait $1", "={@ccc},r,{dx},{ax}"),
    ("tpause", "tpause $1", "={@ccc},r,{dx},{ax}"),
    ("monitorx", "monitorx", "{ax},{cx},{dx}"),
    ("mwaitx", "mwaitx", "{cx},{ax},{bx}"),
    ("clzero", "clzero", "{ax}"),
    ("wbinvd", "wbinvd", ""),
    ("wbnoinvd", "wbnoinvd", ""),
    ("directstore32 directstore64", "movdiri [$0], $1", "r,r"),
    ("movdir64b", "movdir64b $0, [$1]", "r,r"),
    ("ptwrite32 ptwrite64", "ptwrite $0", "r"),
    ("rdsspd", "rdsspd $0", "=r,0"),
    ("rdsspq", "rdsspq $0", "=r,0"),
    ("incsspd", "incsspd $0", "r"),
    ("incsspq", "incsspq $0", "r"),
];
