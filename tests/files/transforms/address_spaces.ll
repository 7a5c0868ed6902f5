; pilaster opt --passes infer-address-spaces --flat-address-space 4

@shared = addrspace(3) global [4 x i32] zeroinitializer

define i32 @inferred(ptr addrspace(3) %start, i1 %which, ptr addrspace(4) %out) {
  %flat = addrspacecast ptr addrspace(3) %start to ptr addrspace(4)
  %first = select i1 %which, ptr addrspace(4) %flat, ptr addrspace(4) addrspacecast (ptr addrspace(3) @shared to ptr addrspace(4))
  br label %loop
loop:
  %p = phi ptr addrspace(4) [ %first, %0 ], [ %next, %loop ]
  %x = load i32, ptr addrspace(4) %p
  %next = getelementptr inbounds i32, ptr addrspace(4) %p, i64 1
  %again = icmp ne ptr addrspace(4) %next, %flat
  br i1 %again, label %loop, label %done
done:
  call void @llvm.memcpy.p4.p4.i64(ptr addrspace(4) %out, ptr addrspace(4) %next, i64 4, i1 false)
  %back = addrspacecast ptr addrspace(4) %p to ptr addrspace(3)
  store ptr addrspace(4) %flat, ptr addrspace(3) %back
  ret i32 %x
}

define i32 @kept(ptr addrspace(3) %local, ptr addrspace(1) %global, i1 %which) {
  %a = addrspacecast ptr addrspace(3) %local to ptr addrspace(4)
  %b = addrspacecast ptr addrspace(1) %global to ptr addrspace(4)
  %either = select i1 %which, ptr addrspace(4) %a, ptr addrspace(4) %b
  %x = load i32, ptr addrspace(4) %either
  store volatile i32 %x, ptr addrspace(4) %a
  %not_flat = addrspacecast ptr addrspace(3) %local to ptr
  store i32 %x, ptr %not_flat
  ret i32 %x
}
