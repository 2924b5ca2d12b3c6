version: v2
plugins:
  - local: node_modules/.bin/protoc-gen-es
    out: gen
    include_imports: true
    opt: [target=js, import_extension=js]
