//! The pointers that cross the boundary. Each kind is read and written here, and nowhere else.

use std::ffi::{CStr, c_char};
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::ptr::NonNull;

/// A pointer to an object on the heap, which is what a client holds as a handle. It compares by address.
///
/// As in LLVM, nothing counts these. Each kind of object has an owner that frees it, and the client must not use it
/// afterwards. Objects change through cells, so that any number of references can exist at once.
#[repr(transparent)]
pub struct Ref<T>(NonNull<T>);

impl<T> Ref<T> {
    #[inline]
    pub fn allocate(object: T) -> Ref<T> {
        Ref(NonNull::from(Box::leak(Box::new(object))))
    }

    /// A pointer to an object that another one holds and frees.
    #[inline]
    pub fn to(object: &T) -> Ref<T> {
        Ref(NonNull::from(object))
    }

    /// The object, for as long as its owner keeps it.
    #[inline]
    pub fn data<'a>(self) -> &'a T {
        // SAFETY: owners remove their own pointers to what they free, and clients promise not to pass theirs.
        unsafe { self.0.as_ref() }
    }

    /// Ends the life of an object that came from [`allocate`](Self::allocate). Only its owner may call this.
    #[inline]
    pub fn free(self) -> T {
        // SAFETY: an owner frees an object once.
        *unsafe { Box::from_raw(self.0.as_ptr()) }
    }
}

impl<T> Deref for Ref<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.data()
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> PartialEq for Ref<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Ref<T> {}

impl<T> Hash for Ref<T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

// SAFETY: a client uses a context and its objects from one thread at a time, and other objects likewise or under a
// lock.
unsafe impl<T> Send for Ref<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Ref<T> {}

/// A parameter `const char *` that ends with a zero. Null is taken as empty.
pub type Str = &'static [u8];

/// `const char *`: a parameter whose length is another one, or a result that the library keeps.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(pub *const c_char);

impl Text {
    pub const NULL: Text = Text(std::ptr::null());

    pub fn of(text: &'static CStr) -> Text {
        Text(text.as_ptr())
    }

    #[inline]
    pub fn up_to_zero<'a>(self) -> &'a [u8] {
        // SAFETY: the client passes a string.
        if self.0.is_null() { &[] } else { unsafe { CStr::from_ptr(self.0) }.to_bytes() }
    }

    #[inline]
    pub fn bytes<'a>(self, length: impl TryInto<usize>) -> &'a [u8] {
        ConstArray(self.0.cast::<u8>()).slice(length)
    }
}

/// `char *`: a string that the client frees. It comes from `malloc`, since clients also free it with `free`.
#[repr(transparent)]
pub struct Message(*mut c_char);

impl Message {
    pub const NULL: Message = Message(std::ptr::null_mut());

    pub fn new(text: impl AsRef<[u8]>) -> Message {
        let text = text.as_ref();
        // SAFETY: the block has room for the text and a zero.
        unsafe {
            let block = libc::malloc(text.len() + 1).cast::<u8>();
            assert!(!block.is_null(), "there is no memory left");
            block.copy_from_nonoverlapping(text.as_ptr(), text.len());
            block.add(text.len()).write(0);
            Message(block.cast())
        }
    }

    pub fn text(&self) -> Text {
        Text(self.0)
    }

    pub fn free(self) {
        // SAFETY: the string is null or came from `malloc`, and the client gives it back once.
        unsafe { libc::free(self.0.cast()) }
    }
}

/// `T *`: where a result goes. Null means that the client does not want it.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn set(&self, value: T) {
        if self.is_wanted() {
            // SAFETY: the client passes room for one value.
            unsafe { self.0.write(value) }
        }
    }

    /// Stores a result, or a message that says why there is none. Returns whether it failed, as most of the API does.
    pub fn set_or_explain(&self, result: Result<T, String>, message: Out<Message>) -> bool {
        message.explain(result.map(|value| self.set(value)))
    }
}

impl Out<Message> {
    /// Stores the message of an error, and returns whether there is one.
    pub fn explain(&self, result: Result<(), String>) -> bool {
        if let (Err(why), true) = (&result, self.is_wanted()) {
            self.set(Message::new(why));
        }
        result.is_err()
    }
}

/// `const T *`: the first of several values.
#[repr(transparent)]
pub struct ConstArray<T>(pub *const T);

impl<T> ConstArray<T> {
    #[inline]
    pub fn slice<'a>(self, count: impl TryInto<usize>) -> &'a [T] {
        match count.try_into().unwrap_or(0) {
            // SAFETY: the client passes that many values.
            count @ 1.. if !self.0.is_null() => unsafe { std::slice::from_raw_parts(self.0, count) },
            _ => &[],
        }
    }
}

/// `T *`: the first of several values, or of room for them.
#[repr(transparent)]
pub struct Array<T>(pub *mut T);

impl<T> Array<T> {
    #[inline]
    pub fn slice<'a>(self, count: impl TryInto<usize>) -> &'a [T] {
        ConstArray(self.0).slice(count)
    }

    pub fn fill(self, values: impl IntoIterator<Item = T>) {
        // SAFETY: the client has asked how many values there are, and passes room for them.
        values.into_iter().enumerate().for_each(|(index, value)| unsafe { self.0.add(index).write(value) });
    }
}

impl<T: Copy> Array<T> {
    /// A copy that the client gives back to [`free`](Self::free).
    pub fn copy_of(values: &[T]) -> Array<T> {
        // SAFETY: any size may be asked for.
        let block = unsafe { libc::malloc(size_of_val(values).max(1)) }.cast::<T>();
        assert!(!block.is_null(), "there is no memory left");
        Array(block).fill(values.iter().copied());
        Array(block)
    }

    pub fn at(self, index: u32) -> T {
        self.slice(index as usize + 1)[index as usize]
    }

    pub fn free(self) {
        // SAFETY: the array is null or came from `copy_of`, and the client gives it back once.
        unsafe { libc::free(self.0.cast()) }
    }
}
