//! What is too large for Temporal's history: stored outputs, and any payload near its limit.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::future::{BoxFuture, try_join_all};
use futures_util::{FutureExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Blobs, id};
use taskflow_runtime::remote::TemporalConfig;
use temporalio_common::data_converters::{PayloadCodec, PayloadConversionError, SerializationContextData};
use temporalio_common::protos::temporal::api::common::v1::Payload;
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;

use crate::Error;

/// Temporal refuses a payload over 2 MiB.
pub const LARGEST_PAYLOAD: usize = 1900 * 1024;
/// With a store, a larger payload is kept there, and history holds its name.
const LARGEST_KEPT_PAYLOAD: usize = 1 << 20;
/// Without a store, the most of a step's output that goes through history.
const LARGEST_CARRIED_OUTPUT: u64 = 1 << 20;
const STORED_AS: &str = "taskflow-stored-as";

#[derive(Clone)]
pub struct Shelf(Option<Arc<dyn ObjectStore>>);

/// One of a flow's stored outputs, on its way between machines.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parcel {
    pub name: String,
    /// In base64. Without it, the output is in the object store.
    content: Option<String>,
}

impl Shelf {
    pub fn open(config: &TemporalConfig) -> Result<Self, Error> {
        let store: Arc<dyn ObjectStore> = match (&config.store, &config.shared) {
            (Some(url), _) if let Some(place) = url.strip_prefix("s3://") => {
                let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
                let bucket = AmazonS3Builder::from_env().with_bucket_name(bucket).build();
                Arc::new(PrefixStore::new(bucket.map_err(Error::object_store)?, prefix))
            }
            (Some(folder), _) => Arc::new(in_folder(folder.as_ref(), "")?),
            (None, Some(shared)) => Arc::new(in_folder(shared, "store")?),
            (None, None) => return Ok(Self(None)),
        };
        Ok(Self(Some(store)))
    }

    pub fn has_store(&self) -> bool {
        self.0.is_some()
    }

    pub fn has_room_for(&self, value: &impl Serialize) -> bool {
        self.has_store() || weight(value) <= LARGEST_PAYLOAD
    }

    pub fn require_room(&self, what: &str, value: &impl Serialize) -> Result<(), Error> {
        if self.has_room_for(value) { Ok(()) } else { Err(Error::TooLarge(what.into())) }
    }

    /// Makes a stored output available to other machines.
    pub async fn send(&self, blobs: &Blobs, name: String) -> Result<Parcel, Error> {
        let path = blobs.folder().join(&name);
        let unreadable = || taskflow_runtime::Error::io("read", &path);
        let Some(store) = &self.0 else {
            let bytes = fs::metadata(&path).await.map_err(unreadable())?.len();
            if bytes > LARGEST_CARRIED_OUTPUT {
                return Err(Error::TooLarge(format!("an output of {bytes} bytes")));
            }
            let content = BASE64_STANDARD.encode(fs::read(&path).await.map_err(unreadable())?);
            return Ok(Parcel { name, content: Some(content) });
        };
        let mut file = File::open(&path).await.map_err(unreadable())?;
        let mut object = BufWriter::new(Arc::clone(store), format!("outputs/{name}").into());
        tokio::io::copy(&mut file, &mut object).await.map_err(Error::object_store)?;
        object.shutdown().await.map_err(Error::object_store)?;
        Ok(Parcel { name, content: None })
    }

    /// Puts the output among `blobs`, unless it is there.
    pub async fn fetch(&self, blobs: &Blobs, parcel: &Parcel) -> Result<(), Error> {
        let path = blobs.folder().join(&parcel.name);
        if !is_blob_name(&parcel.name) || path.exists() {
            return Ok(());
        }
        let unwritable = || taskflow_runtime::Error::io("write", &path);
        let draft = blobs.folder().join(id::new());
        fs::create_dir_all(blobs.folder()).await.map_err(unwritable())?;
        let mut file = File::create(&draft).await.map_err(unwritable())?;
        if let Some(content) = &parcel.content {
            let content = BASE64_STANDARD.decode(content).map_err(Error::temporal)?;
            file.write_all(&content).await.map_err(unwritable())?;
        } else {
            let object = self.store()?.get(&format!("outputs/{}", parcel.name).into()).await;
            let mut chunks = object.map_err(Error::object_store)?.into_stream();
            while let Some(chunk) = chunks.try_next().await.map_err(Error::object_store)? {
                file.write_all(&chunk).await.map_err(unwritable())?;
            }
        }
        file.flush().await.map_err(unwritable())?;
        Ok(fs::rename(&draft, &path).await.map_err(unwritable())?)
    }

    fn store(&self) -> Result<&Arc<dyn ObjectStore>, Error> {
        let missing =
            "this machine has none; give it the same `store` or `shared` under `[temporal]` as the others";
        self.0.as_ref().ok_or_else(|| Error::object_store(missing))
    }

    async fn stow(self, mut payload: Payload) -> Result<Payload, Error> {
        let Some(store) = self.0.filter(|_| payload.data.len() > LARGEST_KEPT_PAYLOAD) else {
            return Ok(payload);
        };
        let name = format!("payloads/{}", id::digest(&payload.data));
        let data = std::mem::take(&mut payload.data);
        store.put(&name.as_str().into(), data.into()).await.map_err(Error::object_store)?;
        payload.metadata.insert(STORED_AS.into(), name.into_bytes());
        Ok(payload)
    }

    async fn unstow(self, mut payload: Payload) -> Result<Payload, Error> {
        let Some(name) = HashMap::remove(&mut payload.metadata, STORED_AS) else { return Ok(payload) };
        let object = self.store()?.get(&String::from_utf8_lossy(&name).as_ref().into()).await;
        payload.data =
            object.map_err(Error::object_store)?.bytes().await.map_err(Error::object_store)?.into();
        Ok(payload)
    }
}

type Coded = BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>>;

impl PayloadCodec for Shelf {
    fn encode(&self, _: &SerializationContextData, payloads: Vec<Payload>) -> Coded {
        all(payloads.into_iter().map(|payload| self.clone().stow(payload)).collect())
    }

    fn decode(&self, _: &SerializationContextData, payloads: Vec<Payload>) -> Coded {
        all(payloads.into_iter().map(|payload| self.clone().unstow(payload)).collect())
    }
}

fn all(payloads: Vec<impl Future<Output = Result<Payload, Error>> + Send + 'static>) -> Coded {
    let fault = |error: Error| PayloadConversionError::EncodingError(error.to_string().into());
    try_join_all(payloads).map(move |coded| coded.map_err(fault)).boxed()
}

fn in_folder(folder: &Path, prefix: &str) -> Result<impl ObjectStore + use<>, Error> {
    if !folder.is_absolute() || !folder.is_dir() {
        return Err(Error::refused(format_args!(
            "`[temporal]` names {}, which is not the absolute path of a folder here; mount it, or name a \
             store as s3://BUCKET/PREFIX",
            folder.display()
        )));
    }
    Ok(PrefixStore::new(LocalFileSystem::new_with_prefix(folder).map_err(Error::object_store)?, prefix))
}

/// The size of `value` as a payload.
pub fn weight(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// The stored outputs that `value` refers to.
pub fn blobs_in(value: &impl Serialize) -> Vec<String> {
    let (mut names, mut unread) = (Vec::new(), vec![serde_json::to_value(value).unwrap_or_default()]);
    while let Some(value) = unread.pop() {
        names.extend(value["blob"].as_str().filter(|name| is_blob_name(name)).map(String::from));
        match value {
            Value::Object(fields) => unread.extend(fields.into_values()),
            Value::Array(items) => unread.extend(items),
            _ => {}
        }
    }
    names.sort();
    names.dedup();
    names
}

/// A step's own JSON can look like a handle, and must not name a file.
fn is_blob_name(name: &str) -> bool {
    name.len() == 36 && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}
