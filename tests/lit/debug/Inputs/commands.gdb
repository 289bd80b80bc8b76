set debuginfod enabled off
break leaf
run
next
next
next
backtrace
print depth
print big
print aligned
print calls
next
print depth
up
print amount
up
print square.id
print square.negative
print square.color
print shapes::Square::corners
print row
info vtbl base
print total
print per_thread
