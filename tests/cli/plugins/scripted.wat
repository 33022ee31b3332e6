(component
  ;; IMPORTS
  (import "unhalt:plugin/host@VERSION" (instance $host
    (export "read-text" (func (param "path" string) (result (result string (error string)))))
    (export "query" (func (param "path" string) (param "sql" string)
      (param "parameters" (list string)) (result (result string (error string)))))))

  ;; Whatever the host hands in lands at one address, so only the last thing survives.
  (core module $heap
    (memory (export "memory") 2)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 65536)))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))
  (core func $read-text (canon lower (func $host "read-text") (memory $memory) (realloc $realloc)))
  (core func $query (canon lower (func $host "query") (memory $memory) (realloc $realloc)))

  (core module $main
    (import "env" "memory" (memory 2))
    (import "env" "read-text" (func $read-text (param i32 i32 i32)))
    (import "env" "query" (func $query (param i32 i32 i32 i32 i32 i32 i32)))
    ;; FUNCTIONS
  )
  (core instance $main (instantiate $main (with "env" (instance
    (export "memory" (memory $memory))
    (export "read-text" (func $read-text))
    (export "query" (func $query))))))

  (type $record (record (field "path" string) (field "message" string)))
  (export $problem "problem" (type $record))
  (type $export (func (param "input" string) (result (result string (error $problem)))))
  ;; LIFTS
  (instance $adapter
    ;; EXPORTS
  )
  (export "unhalt:plugin/adapter@VERSION" (instance $adapter)))
