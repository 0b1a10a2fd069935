import sys

imports = ["annotationlib", "compression.zstd", "distutils", "os.path", "requests", "tomllib", "yaml"]
print([name for name in imports if name.partition(".")[0] not in sys.stdlib_module_names])
print(type(sys.stdlib_module_names), *sorted(name for name in sys.stdlib_module_names if name[0] != "_"))
