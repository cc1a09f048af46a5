// A library that one build of the stub needs and cannot find.
__attribute__((visibility("default"))) int stub_dependency;
