//! A copy-on-write array indexed by dense keys: a clone shares every page that has not changed
//! since.

use std::{array, sync::Arc};

const PAGE: usize = 64;
const DIRECTORY: usize = 256;

type Page<T> = [T; PAGE];
type Directory<T> = [Option<Arc<Page<T>>>; DIRECTORY];

/// Cloning is one reference count. A write after a clone copies one page and the path to it.
#[derive(Clone)]
pub(crate) struct PagedArray<T>(Arc<Vec<Option<Arc<Directory<T>>>>>);

impl<T> Default for PagedArray<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Clone + Default> PagedArray<T> {
    /// The value at `index`. One that was never written is either absent or the default.
    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        let index = index as usize;
        let directory = self.0.get(index / (PAGE * DIRECTORY))?.as_ref()?;
        Some(&directory[index / PAGE % DIRECTORY].as_ref()?[index % PAGE])
    }

    /// Every value that may have been written, with its index.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        let directories = self.0.iter().enumerate();
        let pages = directories.flat_map(|(number, directory)| {
            (number * DIRECTORY..).zip(directory.iter().flat_map(|pages| pages.iter()))
        });
        pages.flat_map(|(number, page)| {
            let values = page.iter().flat_map(|values| values.iter()).enumerate();
            values.map(move |(slot, value)| ((number * PAGE + slot) as u32, value))
        })
    }

    pub fn get_mut(&mut self, index: u32) -> &mut T {
        let index = index as usize;
        let directories = Arc::make_mut(&mut self.0);
        directories.resize(directories.len().max(index / (PAGE * DIRECTORY) + 1), None);
        let directory = directories[index / (PAGE * DIRECTORY)]
            .get_or_insert_with(|| Arc::new([const { None }; DIRECTORY]));
        let page = Arc::make_mut(directory)[index / PAGE % DIRECTORY]
            .get_or_insert_with(|| Arc::new(array::from_fn(|_| T::default())));
        &mut Arc::make_mut(page)[index % PAGE]
    }
}
