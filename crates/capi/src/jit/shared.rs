//! Contexts that several modules and threads share, and the modules in them.

use std::sync::Arc;

use parking_lot::ReentrantMutex;

use crate::abi::Ref;
use crate::model::{Context, Module};

/// The context is disposed of when the client's handle and the last module are.
pub type SharedContext = Ref<Arc<LockedContext>>;

pub struct LockedContext(ReentrantMutex<Context>);

impl SharedContext {
    pub fn new(context: Context) -> SharedContext {
        Ref::allocate(Arc::new(LockedContext(ReentrantMutex::new(context))))
    }
}

impl Drop for LockedContext {
    fn drop(&mut self) {
        self.0.get_mut().dispose();
    }
}

pub type SharedModule = Ref<OwnedModule>;

pub struct OwnedModule {
    module: Module,
    context: Arc<LockedContext>,
}

impl SharedModule {
    pub fn new(module: Module, context: SharedContext) -> SharedModule {
        Ref::allocate(OwnedModule { module, context: Arc::clone(&context) })
    }
}

impl OwnedModule {
    /// Works on the module while no other thread is in its context.
    pub fn with<T>(&self, work: impl FnOnce(Module) -> T) -> T {
        let _alone = self.context.0.lock();
        work(self.module)
    }
}

impl Drop for OwnedModule {
    fn drop(&mut self) {
        self.with(Module::dispose);
    }
}
