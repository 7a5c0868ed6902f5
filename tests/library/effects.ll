declare void @any()
declare void @pure() memory(none) nounwind willreturn
declare void @reader() memory(read) nounwind willreturn
declare void @writer() memory(write) nounwind willreturn
declare void @endless() memory(none) nounwind
declare void @thrower() memory(none) willreturn
@type = external constant i8

define void @f(ptr %p, i32 %x) personality ptr @any {
entry:
  %slot = alloca i32
  %sum = add i32 %x, %x
  load i32, ptr %p                                       ;= reads
  load volatile i32, ptr %p                              ;= reads writes effects volatile
  load atomic i32, ptr %p unordered, align 4             ;= reads atomic atomic-load
  load atomic i32, ptr %p monotonic, align 4             ;= reads writes effects atomic atomic-load
  store i32 %x, ptr %p                                   ;= writes effects
  store volatile i32 %x, ptr %p                          ;= reads writes stalls effects volatile
  store atomic i32 %x, ptr %p unordered, align 4         ;= writes effects atomic atomic-store
  store atomic i32 %x, ptr %p release, align 4           ;= reads writes effects atomic atomic-store
  fence seq_cst                                          ;= reads writes effects atomic
  cmpxchg volatile ptr %p, i32 %x, i32 0 seq_cst seq_cst ;= reads writes effects atomic atomic-load atomic-store volatile
  atomicrmw volatile add ptr %p, i32 %x monotonic        ;= reads writes effects atomic atomic-load atomic-store volatile
  va_arg ptr %p, i32                                     ;= reads writes effects
  call void @any()                                       ;= reads writes throws stalls effects stays
  call void @any() memory(none) nounwind willreturn
  call void @pure()
  call void @reader()                                    ;= reads
  call void @writer()                                    ;= writes effects stays
  call void @endless()                                   ;= stalls effects stays
  call void @thrower()                                   ;= throws effects stays
  callbr void asm "", ""() to label %a []                ;= reads writes stalls effects stays
a:
  invoke void @thrower() to label %b unwind label %some  ;= throws effects stays
b:
  invoke void @thrower() to label %c unwind label %all   ;= stays
c:
  invoke void @thrower() to label %d unwind label %none  ;= stays
d:
  invoke void @thrower() to label %e unwind label %clean ;= searches stays
e:
  invoke void @any() to label %end unwind label %inner   ;= reads writes stalls effects stays
some:
  %typed = landingpad { ptr, i32 } catch ptr @type filter [1 x ptr] [ptr @type] ;= stays
  resume { ptr, i32 } %typed                             ;= throws effects stays
all:
  landingpad { ptr, i32 } catch ptr @type catch ptr null ;= stays
  unreachable                                            ;= stays
none:
  landingpad { ptr, i32 } filter [0 x ptr] zeroinitializer ;= stays
  unreachable                                            ;= stays
clean:
  landingpad { ptr, i32 } cleanup                        ;= stays
  br label %end                                          ;= stays
inner:
  %switch = catchswitch within none [label %handler] unwind label %first ;= stays
handler:
  %catch = catchpad within %switch []                    ;= reads writes effects stays
  catchret from %catch to label %end                     ;= reads writes effects stays
first:
  %cleanup = cleanuppad within none []                   ;= searches stays
  cleanupret from %cleanup unwind label %outer           ;= stays
outer:
  %last = catchswitch within none [label %again] unwind to caller ;= throws effects stays
again:
  catchpad within %last []                               ;= reads writes effects stays
  unreachable                                            ;= stays
leaving:
  %final = cleanuppad within none []                     ;= searches stays
  cleanupret from %final unwind to caller                ;= throws effects stays
end:
  ret void                                               ;= stays
}
