version: v2
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
    - COMMENT_MESSAGE
    - COMMENT_ENUM
  except:
    # As in Google's API guidelines, methods return the resource itself (AIP-131)
    # and nested enums carry no prefix (AIP-126).
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
    - ENUM_VALUE_PREFIX
breaking:
  use:
    - FILE
